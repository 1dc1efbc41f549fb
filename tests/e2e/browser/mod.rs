mod calendar;
mod chromium;
