# A toolchain file for programs that need only glibc 2.28: the system's g++, with the old C library and a C++
# runtime that was built for it. scripts/package puts those in $GPUSCOPE_SYSROOT.

file(GLOB sysroot $ENV{GPUSCOPE_SYSROOT}/*-conda-linux-gnu/sysroot)
file(GLOB runtime $ENV{GPUSCOPE_SYSROOT}/lib/gcc/*/*)
if(NOT sysroot OR NOT runtime)
  message(FATAL_ERROR "GPUSCOPE_SYSROOT does not name the folder that scripts/package makes")
endif()
file(GLOB headers $ENV{GPUSCOPE_SYSROOT}/*-conda-linux-gnu/include/c++/*)
file(GLOB target_headers ${headers}/*-conda-linux-gnu)

# Other libraries still come from the distribution, so its folders are searched last.
set(CMAKE_C_FLAGS_INIT "--sysroot=${sysroot} -B${sysroot}/usr/lib64 -B${runtime} -idirafter /usr/include")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -nostdinc++ -isystem ${headers} -isystem ${target_headers}")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-L${runtime} -L${sysroot}/usr/lib64 -L${sysroot}/lib64 -static-libstdc++ -static-libgcc -Wl,-z,relro,-z,now")
endforeach()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -fstack-protector-strong" CACHE STRING "")
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
