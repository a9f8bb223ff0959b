from pairflow.launcher import main

main()
