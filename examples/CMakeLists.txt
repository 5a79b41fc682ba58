foreach(example char_rnn kalman ode particle_filter)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Hop::hop)
endforeach()
