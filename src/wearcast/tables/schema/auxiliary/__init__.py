"""Tables that go with the readings: events and drivers."""
