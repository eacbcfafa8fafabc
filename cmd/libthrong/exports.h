/* What the Go files include. The C compiler sees each exported function beside
 * its prototype in throng.h, so the two cannot drift apart. Go has no const, and
 * these names supply it. */
#include "throng.h"

typedef const char const_char;
typedef const void const_void;
typedef const throng_id const_id;
typedef const throng_state const_state;
typedef const throng_config const_config;
typedef const throng_camera const_camera;
