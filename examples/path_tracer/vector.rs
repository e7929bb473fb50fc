//! Points, directions and colours.

use std::{
    array,
    ops::{Add, Mul, Sub},
};

#[derive(Clone, Copy, Default)]
pub struct Vector(pub [f32; 3]);

impl Vector {
    /// Multiplies axis by axis.
    pub fn times(self, other: Self) -> Self {
        Self(array::from_fn(|axis| self.0[axis] * other.0[axis]))
    }

    pub fn dot(self, other: Self) -> f32 {
        let [x, y, z] = self.times(other).0;
        x + y + z
    }

    pub fn unit(self) -> Self {
        self * (1.0 / self.dot(self).sqrt())
    }
}

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(array::from_fn(|axis| self.0[axis] + other.0[axis]))
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(array::from_fn(|axis| self.0[axis] - other.0[axis]))
    }
}

impl Mul<f32> for Vector {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        self.times(Self([factor; 3]))
    }
}
