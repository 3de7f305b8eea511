#pragma once

// Kernels that each keep one part of the GPU busy. A launch's work is fixed by its nominal length, which is
// about what it takes on an H100, so a kernel does the same work alone and in a mix.

#include <cublas_v2.h>

#include <algorithm>
#include <stdexcept>
#include <string>

template <class T>
__device__ void fma_chains(T* out, int rounds, T factor) {
  T chains[8];
  for (int i = 0; i < 8; ++i) chains[i] = T(threadIdx.x + i);
#pragma unroll 16
  for (int round = 0; round < rounds; ++round) {
    for (T& chain : chains) chain = chain * factor + factor;
  }
  T sum = 0;
  for (T chain : chains) sum += chain;
  if (sum == T(12345)) *out = sum;
}

__global__ void one_block(float* out, int rounds) { fma_chains(out, rounds, 0.999F); }
__global__ void fp32(float* out, int rounds, float factor) { fma_chains(out, rounds, factor); }
__global__ void half_grid(float* out, int rounds, float factor) { fma_chains(out, rounds, factor); }
__global__ void fp64(double* out, int rounds, double factor) { fma_chains(out, rounds, factor); }
__global__ void integer(unsigned* out, int rounds, unsigned factor) { fma_chains(out, rounds, factor); }
__global__ void empty() {}

__global__ void copy(uint4* to, const uint4* from, size_t count) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    to[i] = from[i];
}

__global__ void cached_read(unsigned* out, const uint4* from, size_t count, int rounds) {
  unsigned sum = 0;
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
      const uint4 value = __ldcg(from + i);
      sum += value.x ^ value.y ^ value.z ^ value.w;
    }
  }
  if (sum == 12345) *out = sum;
}

/// Random bf16 values of about 1, since the power of real work depends on its bits.
__global__ void fill(unsigned* words, size_t count) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const unsigned hash = unsigned(i) * 2654435761U;
    words[i] = ((hash ^ hash >> 15) * 2246822519U & 0x807f807fU) | 0x3f003f00U;
  }
}

class Kernels {
 public:
  Kernels() {
    cudaDeviceGetAttribute(&sms_, cudaDevAttrMultiProcessorCount, 0);
    if (cudaMalloc(&a_, kBytes) != cudaSuccess || cudaMalloc(&b_, kBytes) != cudaSuccess) {
      throw std::runtime_error(cudaGetErrorString(cudaGetLastError()));
    }
    fill<<<sms_ * 8, 256>>>(reinterpret_cast<unsigned*>(a_), kBytes / 4);
    cudaDeviceSynchronize();
  }

  /// Takes a while, so it is done before anything is timed.
  void prepare_gemm() {
    cublasCreate(&blas_);
    launch("gemm", 0.2, nullptr);
    cudaDeviceSynchronize();
  }

  void launch(const std::string& name, double ms, cudaStream_t stream) {
    const int full = sms_ * 8;
    const auto rounds = [&](double each_ms) { return int(ms * each_ms); };
    if (name == "one_block") {
      one_block<<<1, 32, 0, stream>>>(reinterpret_cast<float*>(b_), rounds(230'000));
    } else if (name == "fp32") {
      fp32<<<full, 256, 0, stream>>>(reinterpret_cast<float*>(b_), rounds(15'000), 0.999F);
    } else if (name == "half_grid") {
      half_grid<<<sms_ / 2, 1024, 0, stream>>>(reinterpret_cast<float*>(b_), rounds(30'000), 0.999F);
    } else if (name == "fp64") {
      fp64<<<full, 256, 0, stream>>>(reinterpret_cast<double*>(b_), rounds(7'500), 0.999);
    } else if (name == "integer") {
      integer<<<full, 256, 0, stream>>>(reinterpret_cast<unsigned*>(b_), rounds(7'500), 2654435761U);
    } else if (name == "copy") {
      copy<<<full * 8, 256, 0, stream>>>(b_, a_, std::min<size_t>(kBytes, ms * 1.4e9) / 16);
    } else if (name == "cached_read") {
      cached_read<<<full, 256, 0, stream>>>(reinterpret_cast<unsigned*>(b_), a_, 1 << 20, rounds(300));
    } else if (name == "gemm") {
      gemm(rounds(90) * 64, stream);
    } else if (name == "empty") {
      empty<<<1, 1, 0, stream>>>();
    } else {
      throw std::runtime_error("no such kernel: " + name);
    }
  }

 private:
  static constexpr size_t kBytes = size_t{3} << 30;

  void gemm(int depth, cudaStream_t stream) {
    constexpr int kSide = 8192;
    const float one = 1, zero = 0;
    cublasSetStream(blas_, stream);
    cublasGemmEx(blas_, CUBLAS_OP_T, CUBLAS_OP_N, kSide, kSide, depth, &one, a_, CUDA_R_16BF, depth,
                 a_ + kBytes / 32, CUDA_R_16BF, depth, &zero, b_, CUDA_R_16BF, kSide, CUBLAS_COMPUTE_32F,
                 CUBLAS_GEMM_DEFAULT);
  }

  int sms_ = 0;
  uint4 *a_ = nullptr, *b_ = nullptr;
  cublasHandle_t blas_ = nullptr;
};
