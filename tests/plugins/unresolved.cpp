// It calls a function that no library has.
void lost_function(int);

void call_lost_function() { lost_function(1); }
