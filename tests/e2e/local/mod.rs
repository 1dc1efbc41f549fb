mod leadership;
mod quickstart;
mod restore;
mod unreadable;
