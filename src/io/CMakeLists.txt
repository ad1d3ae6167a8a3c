# Files. libkiln has .npy, and what all formats share.
file(GLOB sources CONFIGURE_DEPENDS *.cpp npy/*.cpp)
target_sources(kiln PRIVATE ${sources})
