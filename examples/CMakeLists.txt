foreach(example char_rnn kalman ode)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Hop::hop)
endforeach()
