"""Tests. Those under services/ need what .ci/run starts."""
