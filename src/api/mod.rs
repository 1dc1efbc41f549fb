//! The custom resources, their schemas, and their parsing into engine types.
