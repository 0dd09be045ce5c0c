"""From a forecast to the beam: gate, tracker, interlocks and the command line."""
