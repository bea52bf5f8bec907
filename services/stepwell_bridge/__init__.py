"""The desktop bridge: linked hosts, what is on their screens, and actions that are checked."""
