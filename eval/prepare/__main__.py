from eval.prepare import main

main()
