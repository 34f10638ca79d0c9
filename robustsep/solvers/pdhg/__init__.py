"""The primal-dual hybrid gradient method."""
