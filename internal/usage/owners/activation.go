package owners

// WouldStartDocker reports whether a question at the socket could have systemd start a dockerd that has been stopped.
func WouldStartDocker(socket string) bool { return wouldStartDocker(socket, exists) }
