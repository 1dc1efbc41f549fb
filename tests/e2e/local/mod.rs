mod chaos;
mod commands;
mod docs;
mod leadership;
mod masters;
mod quickstart;
mod restore;
mod unreadable;
