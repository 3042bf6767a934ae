# A Postgres server to try omop-ensemble on. It listens on this machine only.
services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_DB: omop
      POSTGRES_PASSWORD: ${PGPASSWORD:?choose a password and export it as PGPASSWORD}
    ports:
      - 127.0.0.1:5432:5432
    shm_size: 1gb
    volumes:
      - data:/var/lib/postgresql/data

volumes:
  data:
