#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

// Continues a CRC-32C, which starts from 0.
uint32_t checksum(uint32_t crc, const void *data, size_t length);

#pragma GCC visibility pop
