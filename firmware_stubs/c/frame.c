#include "frame.h"

#include <string.h>

/* CRC-16 with polynomial 0x1021 and start 0xFFFF, a byte at a time. */
static uint16_t crc16(const uint8_t *bytes, uint8_t size) {
    uint16_t crc = 0xFFFF;
    while (size--) {
        uint8_t x = (uint8_t)(crc >> 8) ^ *bytes++;
        x ^= x >> 4;
        crc = (uint16_t)(crc << 8) ^ (uint16_t)((uint16_t)x << 12) ^ (uint16_t)((uint16_t)x << 5) ^ x;
    }
    return crc;
}

/* Undoes COBS in place and returns the new length, or 0 if a code points past the end. No frame is long enough
 * to need the code 255. */
static uint8_t unstuff(uint8_t *bytes, uint8_t length) {
    uint8_t left = bytes[0];
    for (uint8_t i = 1; i < length; i++) {
        uint8_t byte = bytes[i];
        if (--left == 0) {
            left = byte;
            byte = 0;
        }
        bytes[i - 1] = byte;
    }
    return left == 1 ? length - 1 : 0;
}

int8_t frame_decode(decoder_t *decoder, uint8_t byte) {
    uint8_t length = decoder->length;
    if (byte) {
        if (length < sizeof decoder->bytes) decoder->bytes[length] = byte;
        if (length <= sizeof decoder->bytes) decoder->length++;
        return -1;
    }
    decoder->length = 0;
    if (!length) return -1;
    length = length <= sizeof decoder->bytes ? unstuff(decoder->bytes, length) : 0;
    if (length >= 4 && !crc16(decoder->bytes, length) && IS_FOR_DEVICE(decoder->bytes[0], length - 4))
        return (int8_t)(length - 4);
    decoder->bad_frames++;
    return -1;
}

void frame_encode(uint8_t *out, uint8_t type, uint8_t sequence, const void *payload, uint8_t size) {
    out[1] = type;
    out[2] = sequence;
    memcpy(out + 3, payload, size);
    uint16_t crc = crc16(out + 1, size + 2);
    out[size + 3] = (uint8_t)(crc >> 8);
    out[size + 4] = (uint8_t)crc;
    uint8_t zero = size + 5;
    out[0] = out[zero] = 0;
    for (uint8_t i = zero; i--;) {
        if (out[i]) continue;
        out[i] = zero - i;
        zero = i;
    }
}
