#pragma once

#include <string>
#include <string_view>

namespace gpuscope {

/// A kernel's C++ signature. A name that is not mangled comes back as it is.
std::string demangled(const std::string& name);

/// A demangled signature without its return type, namespaces and parameters. Of its template arguments only
/// the first operation stays, since libraries run everything through a few generic kernels:
/// "vectorized_elementwise_kernel<CUDAFunctor_add>". A short list of plain types stays whole: "scale<float>".
std::string short_name(std::string_view signature);

}  // namespace gpuscope
