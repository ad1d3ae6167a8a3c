# What the headers refuse to compile, and the division that kernels do without dividing.
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  add_test(NAME language.refusals
           COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -ferror-limit=0 -w "-I${PROJECT_SOURCE_DIR}/include"
                   -Xclang -verify -Xclang -verify-ignore-unexpected=note "${CMAKE_CURRENT_SOURCE_DIR}/refusals.cpp")
  add_test(NAME language.typos
           COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -ferror-limit=0 -w "-I${PROJECT_SOURCE_DIR}/include"
                   -Xclang -verify -Xclang -verify-ignore-unexpected=note "${CMAKE_CURRENT_SOURCE_DIR}/typos.cpp")
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  add_test(NAME language.array_mistakes
           COMMAND Python3::Interpreter tests/language/mistakes.py "${CMAKE_CXX_COMPILER}" tests/language/array_mistakes.cpp
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endif()

add_executable(divisor_test divisor_test.cpp)
target_link_libraries(divisor_test PRIVATE kiln GTest::gtest_main)
add_test(NAME language.divisors COMMAND divisor_test --gtest_brief=1)
