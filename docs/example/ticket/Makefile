ticket: ticket.cpp
	$(CXX) -o ticket ticket.cpp
