from upscale_audit.cli import main

main()
