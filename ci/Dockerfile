# An llc in a container. Build it with `pylower llvm install docker:22`, which supplies the base
# (bootstrapped or pulled) and, as llvm/ in the context, that release from conda-forge.
# Nothing is fetched here, so the build needs no network.
ARG BASE=debian:bookworm-slim
FROM ${BASE}
COPY llvm /opt/llvm
ENV PATH=/opt/llvm/bin:/usr/bin:/bin
USER 65534:65534
CMD ["llc", "--version"]
