"""The back end for macOS: nono applies a Seatbelt profile that is written for each command."""
