from rejbench.cli import main

main()
