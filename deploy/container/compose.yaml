# Put planwatch.toml beside this file, and its secrets and cloud credentials in .env.
services:
  planwatch:
    build:
      context: ../..
      dockerfile: deploy/container/Dockerfile
    image: planwatch
    restart: unless-stopped
    env_file: .env
    ports:
      - 127.0.0.1:7420:7420
    volumes:
      - ./planwatch.toml:/etc/planwatch/planwatch.toml:ro
      - data:/var/lib/planwatch
    read_only: true
    tmpfs:
      - /tmp
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
    # Longer than timeouts.grace, so that Terraform is stopped in good order.
    stop_grace_period: 90s

volumes:
  data:
