// A two-motor car on an Uno and an L298N driver. The wiring is in docs/protocol.md.
// For your own commands, replace kouling_commands.h (`kouling-host export --header`) and edit run().
#include <Kouling.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "kouling_commands.h"

const uint8_t POWER = 180;  // of 255
const uint16_t DRIVE_MS = 2000;
const uint16_t TURN_MS = 500;  // tune it to a quarter turn on your floor

enum Direction { OFF, AHEAD, BACK };

struct Motor {
  uint8_t enablePin, aheadPin, backPin;

  void begin() const {
    pinMode(enablePin, OUTPUT);
    pinMode(aheadPin, OUTPUT);
    pinMode(backPin, OUTPUT);
  }

  void turn(Direction direction) const {
    analogWrite(enablePin, 0);
    digitalWrite(aheadPin, direction == AHEAD);
    digitalWrite(backPin, direction == BACK);
    if (direction != OFF) analogWrite(enablePin, POWER);
  }
};

const Motor leftMotor = {5, 8, 9};
const Motor rightMotor = {6, 10, 11};

uint32_t motionStart = 0;
uint16_t motionMs = 0;  // 0 while the car stands

void move(Direction left, Direction right, uint16_t milliseconds) {
  leftMotor.turn(left);
  rightMotor.turn(right);
  motionStart = millis();
  motionMs = milliseconds;
}

void halt() { move(OFF, OFF, 0); }

void run(uint16_t id) {
  if (KOULING_IS_STOP(id)) return halt();
  switch (id) {
    case KOULING_CMD_QIAN_JIN: return move(AHEAD, AHEAD, DRIVE_MS);          // 前進
    case KOULING_CMD_HOU_TUI: return move(BACK, BACK, DRIVE_MS);             // 後退
    case KOULING_CMD_ZUO_ZHUAN: return move(BACK, AHEAD, TURN_MS);           // 左轉
    case KOULING_CMD_YOU_ZHUAN: return move(AHEAD, BACK, TURN_MS);           // 右轉
    case KOULING_CMD_XIANG_HOU_ZHUAN: return move(AHEAD, BACK, 2 * TURN_MS); // 向後轉
  }
}

Kouling voice(Serial, KOULING_FINGERPRINT, run, halt);

void setup() {
  wdt_enable(WDTO_250MS);  // if loop() itself hangs, the chip resets and the motors stop
  leftMotor.begin();
  rightMotor.begin();
  halt();
  pinMode(LED_BUILTIN, OUTPUT);
  Serial.begin(115200);
}

void loop() {
  wdt_reset();
  voice.poll();
  if (motionMs && millis() - motionStart >= motionMs) halt();
  digitalWrite(LED_BUILTIN, voice.connected());
  sleep_mode();  // idle until the next byte or millisecond
}
