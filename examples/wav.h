/* Reads and writes WAV files a block at a time, and allocates nothing. */

#ifndef HOP_EXAMPLES_WAV_H
#define HOP_EXAMPLES_WAV_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { kWavPcm = 1, kWavFloat = 3, kWavExtensible = 0xFFFE };

typedef struct {
  FILE *file;
  uint32_t format, channels, rate, sampleBytes;
  /* The bytes of samples to come, or UINT64_MAX if only the file's end says. */
  uint64_t left;
} WavReader;

static uint64_t getNumber(const unsigned char *bytes, uint32_t count) {
  uint64_t number = 0;
  while (count > 0)
    number = number << 8 | bytes[--count];
  return number;
}

static void putNumber(FILE *file, uint64_t number, int count) {
  for (int i = 0; i < count; ++i)
    putc((int)(number >> 8 * i & 0xFF), file);
}

/* `chunk` has the first 40 bytes of a format chunk, and zeros after its end. */
static const char *parseWavFormat(WavReader *wav, const unsigned char *chunk) {
  static const char kSubformatTail[] =
      "\0\0\0\0\x10\0\x80\0\0\xAA\0\x38\x9B\x71";
  wav->format = (uint32_t)getNumber(chunk, 2);
  wav->channels = (uint32_t)getNumber(chunk + 2, 2);
  wav->rate = (uint32_t)getNumber(chunk + 4, 4);
  wav->sampleBytes = (uint32_t)(getNumber(chunk + 14, 2) + 7) / 8;
  if (wav->format == kWavExtensible &&
      memcmp(chunk + 26, kSubformatTail, 14) == 0)
    wav->format = (uint32_t)getNumber(chunk + 24, 2);

  uint32_t bytes = wav->sampleBytes;
  if (!(wav->format == kWavPcm && bytes >= 1 && bytes <= 4) &&
      !(wav->format == kWavFloat && (bytes == 4 || bytes == 8)))
    return "its samples are neither integers of 8 to 32 bits nor floats of 32 "
           "or 64";
  if (wav->channels == 0 || wav->rate == 0 ||
      getNumber(chunk + 12, 2) != wav->channels * bytes)
    return "its channels, rate and block size do not make sense";
  return NULL;
}

/* A program that writes to a pipe cannot go back to fill in the size of its
   samples. It leaves the largest number, one at or a little below 2 GiB, or the
   sizes of a file that ends with its header. */
static bool isSizeUnknown(uint64_t size, uint64_t fileSize, uint64_t position) {
  return size == UINT32_MAX || (size >= 0x7FFF0000 && size <= 0x80000000) ||
         (size == 0 && fileSize <= position);
}

/* Reads up to the first sample. Gives NULL, or what is wrong with the file. */
static const char *readWavHeader(WavReader *wav, FILE *file) {
  *wav = (WavReader){.file = file};
  unsigned char start[12], head[8];
  if (!fread(start, sizeof start, 1, file) || memcmp(start, "RIFF", 4) != 0 ||
      memcmp(start + 8, "WAVE", 4) != 0)
    return "it is not a RIFF WAVE file";
  uint64_t fileSize = 8 + getNumber(start + 4, 4), position = sizeof start;
  while (fread(head, sizeof head, 1, file)) {
    uint64_t size = getNumber(head + 4, 4);
    position += sizeof head;
    if (memcmp(head, "data", 4) == 0) {
      wav->left = isSizeUnknown(size, fileSize, position) ? UINT64_MAX : size;
      return wav->format ? NULL : "its samples come before their format";
    }
    /* A chunk of odd size is followed by a byte of padding. */
    unsigned char chunk[40] = {0};
    for (uint64_t i = 0; i < size + size % 2; ++i, ++position) {
      int byte = getc(file);
      if (byte == EOF)
        return "it ends before its samples";
      if (i < sizeof chunk)
        chunk[i] = (unsigned char)byte;
    }
    const char *problem =
        memcmp(head, "fmt ", 4) == 0 ? parseWavFormat(wav, chunk) : NULL;
    if (problem)
      return problem;
  }
  return "it ends before its samples";
}

static double decodeSample(const WavReader *wav, const unsigned char *bytes) {
  uint64_t bits = getNumber(bytes, wav->sampleBytes);
  if (wav->format == kWavPcm) {
    /* Only 8-bit samples are unsigned. */
    uint64_t half = (uint64_t)1 << (8 * wav->sampleBytes - 1);
    return (double)(wav->sampleBytes == 1 ? bits : bits ^ half) / (double)half -
           1;
  }
  union {
    uint32_t bits;
    float value;
  } narrow = {(uint32_t)bits};
  union {
    uint64_t bits;
    double value;
  } wide = {bits};
  return wav->sampleBytes == 4 ? narrow.value : wide.value;
}

/* Reads up to `count` means of the channels' samples, and says how many. */
static size_t readWav(WavReader *wav, float *samples, size_t count) {
  uint32_t blockBytes = wav->channels * wav->sampleBytes;
  size_t done = 0;
  for (; done < count && wav->left >= blockBytes; ++done) {
    double sum = 0;
    for (uint32_t channel = 0; channel < wav->channels; ++channel) {
      unsigned char bytes[8];
      if (!fread(bytes, wav->sampleBytes, 1, wav->file))
        return done;
      sum += decodeSample(wav, bytes);
    }
    samples[done] = (float)(sum / wav->channels);
    if (wav->left != UINT64_MAX)
      wav->left -= blockBytes;
  }
  return done;
}

/* Whether the file had fewer samples than its header promised. */
static bool isWavCutShort(const WavReader *wav) {
  return wav->left != UINT64_MAX && feof(wav->file);
}

/* For one channel of floats. `count` is UINT64_MAX while it is not known. */
static void writeWavHeader(FILE *file, uint32_t rate, uint64_t count) {
  enum { kHeaderBytes = 36 };
  bool fits = count <= (UINT32_MAX - kHeaderBytes) / 4;
  fputs("RIFF", file);
  putNumber(file, fits ? kHeaderBytes + 4 * count : UINT32_MAX, 4);
  fputs("WAVEfmt ", file);
  putNumber(file, 16, 4);
  putNumber(file, kWavFloat, 2);
  putNumber(file, /*channels*/ 1, 2);
  putNumber(file, rate, 4);
  putNumber(file, /*bytes a second*/ 4 * (uint64_t)rate, 4);
  putNumber(file, /*bytes a block*/ 4, 2);
  putNumber(file, /*bits a sample*/ 32, 2);
  fputs("data", file);
  putNumber(file, fits ? 4 * count : UINT32_MAX, 4);
}

#endif /* HOP_EXAMPLES_WAV_H */
