"""Tests against real queues, servers and networks. `.ci/services` starts them."""
