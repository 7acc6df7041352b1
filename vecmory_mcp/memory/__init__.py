"""What can be done with a project's memories. Every way in goes through here."""
