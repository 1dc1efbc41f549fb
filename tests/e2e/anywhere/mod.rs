mod admission;
mod lifecycle;
mod mistakes;
mod queues;
mod restarts;
