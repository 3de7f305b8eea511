gpuscope_standin(standin_clock clock clock 1 standins/clock.cpp)
