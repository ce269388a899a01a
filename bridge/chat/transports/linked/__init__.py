"""The process that holds a linked WhatsApp device. Only it imports neonize."""
