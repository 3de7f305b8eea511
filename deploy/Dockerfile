# From an unpacked tarball:  docker build -t gpuscope -f share/gpuscope/Dockerfile .
FROM debian:12-slim
COPY . /usr/local/
# The NVIDIA container runtime then adds NVML and every GPU, without allocating any.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=utility
USER 65534
ENTRYPOINT ["/usr/local/bin/gpuscope"]
