from spatial_memory.cli import main

main()
