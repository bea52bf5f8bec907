"""Looking at a screen and checking an action, alike for web pages and desktops. Nothing here does I/O."""
