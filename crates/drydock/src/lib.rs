//! The service that alone holds the Docker socket, and its client.
