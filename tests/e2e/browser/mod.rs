mod booking;
mod calendar;
mod chromium;
mod login;
mod provider;
mod setup;
