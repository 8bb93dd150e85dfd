npuforge_add_folders(src/targets/xdna)
