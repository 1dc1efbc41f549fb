# hack/image.sh builds the like of this with no container engine.
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --locked --release --bin laycan && cp target/release/laycan /laycan

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /laycan /usr/local/bin/laycan
# By number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/laycan"]
CMD ["run", "--listen=0.0.0.0:8080"]
