//! Lets the command line reach the store and the router with a user's Kubernetes rights.
