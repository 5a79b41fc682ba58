hop_add_tests(ControlFlowTest.cpp Recurrences.cpp RulesTest.cpp)
