"""One library of commands, skills and instructions, from every host's places. Everything here blocks."""
