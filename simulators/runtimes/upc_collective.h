/* In the simulator, upc.h has the one collective. */
#include "upc.h"
