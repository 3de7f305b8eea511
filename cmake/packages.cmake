# What is installed beside the programs. scripts/package turns an installation into packages.

install(DIRECTORY ${PROJECT_SOURCE_DIR}/deploy/ DESTINATION share/gpuscope)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/gpuscope FILES_MATCHING PATTERN *.md)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/gpuscope RENAME copyright)

# Installs what `gpuscope manual FORM` prints.
function(gpuscope_install_manual form folder name)
  set(made ${PROJECT_BINARY_DIR}/manual.${form})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:gpuscope_cli>\" manual ${form}
                                OUTPUT_FILE \"${made}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${made} DESTINATION share/${folder} RENAME ${name})
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  gpuscope_install_manual(man man/man1 gpuscope.1)
  gpuscope_install_manual(bash bash-completion/completions gpuscope)
  gpuscope_install_manual(zsh zsh/site-functions _gpuscope)
  gpuscope_install_manual(fish fish/vendor_completions.d gpuscope.fish)
endif()
