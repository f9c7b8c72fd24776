"""Photos and videos: folders, single files and the archives of account exports."""
