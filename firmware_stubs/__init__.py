"""The device end of the link: a Python stand-in, the C firmware and its emulator."""
