/* Frames: COBS around type, sequence number, payload and CRC, ended by a zero. */
#pragma once
#include "protocol.h"

#define FRAME_OVERHEAD 6 /* the COBS code, type, sequence number, two of CRC and the zero */

typedef struct {
    uint8_t bytes[MAX_BODY + 1]; /* after a good frame: type, sequence number, payload */
    uint8_t length;
    uint16_t bad_frames;
} decoder_t;

/* Returns the payload's length if `byte` ends a good frame for the device, and otherwise -1. */
int8_t frame_decode(decoder_t *decoder, uint8_t byte);

/* Writes `size + FRAME_OVERHEAD` bytes to `out`. */
void frame_encode(uint8_t *out, uint8_t type, uint8_t sequence, const void *payload, uint8_t size);
