"""From people's files to datasets. Libraries decode and sniff; this decides what is a curve."""
