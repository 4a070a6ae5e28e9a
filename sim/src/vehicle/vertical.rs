//! The depth paper's vertical-plane model, in its symbols: y is up, theta is nose up, and a positive fin angle `de`
//! pitches the nose down. docs/environments.md has the equations.
#![allow(non_snake_case)]

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;

use super::Vehicle;
use super::fleet::Model;
use super::integrate::{Damping, Dynamics, Servo};
use crate::files::vehicle::Motions;
use crate::lanes::{Lanes, Row, atan2, sin_cos};

/// x, y, theta, vx, vy, wz.
type Motion<S> = [Lanes<S>; 6];

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct VerticalModel {
    pub T: Row,
    pub cruise_speed: Row,
    m: Row,
    G: Row,
    B: Row,
    xc: Row,
    yc: Row,
    L: Row,
    per_diameter: Row,
    /// rho S / 2.
    k: Row,
    per_m11: Row,
    m22: Row,
    m26: Row,
    /// The rows of the inverse of the heave and pitch mass matrix.
    inverse_mass: [[Row; 2]; 2],
    CxS: Row,
    /// The coefficients of alpha, de and wbar.
    Cy: [Row; 3],
    mz: [Row; 3],
    /// The cross-flow drag: the coefficients of vy|vy| and wz|wz|.
    eta_cross: [Row; 2],
    mu_cross: [Row; 2],
    /// For heave and for pitch.
    damping: [Damping; 2],
    /// The rate at which heave and pitch feed each other, for each m/s of speed.
    coupling: Row,
    /// The fastest of the rates that no state changes: the fin, bobbing at the surface, and swinging.
    base_rate: Row,
}

impl Model for VerticalModel {
    const MOTIONS: Motions = Motions::Vertical;

    fn new(vehicle @ &Vehicle { body, actuators, derivatives: d, xc }: &Vehicle) -> Self {
        let (k, L, m) = (body.density * body.frontal_area / 2.0, body.length, body.mass);
        let (m11, m22, m26, m66) = (m - d.Xudot, m - d.Zwdot, m * xc + d.Zqdot, body.Iyy - d.Mqdot);
        let inverse_mass = [[m66, -m26], [-m26, m22]].map(|row| row.map(|entry| entry / (m22 * m66 - m26 * m26)));
        let Cy = [-d.Zuw / k, -d.Zuuds / k, -d.Zuq / (k * L)];
        let mz = [d.Muw / (k * L), d.Muuds / (k * L), d.Muq / (k * L * L)];
        let (eta_cross, mu_cross) = ([d.Zww, -d.Zqq], [-d.Mww, d.Mqq]);

        let response = |eta: f64, mu: f64| inverse_mass.map(|[a, b]| (a * eta + b * mu).abs());
        let to_heave = response(k * Cy[0], k * L * mz[0]);
        let to_pitch = response(k * L * Cy[2] - m, k * L * L * mz[2] - m * xc);
        let to_fin = response(k * Cy[1], k * L * mz[1]);
        let bobbing = (body.buoyancy / body.diameter / m11.min(m22)).sqrt();
        let swinging = (body.weight * body.zg.hypot(xc) * inverse_mass[1][1]).sqrt();
        let row = Row::splat;
        Self {
            T: row(actuators.thrust),
            cruise_speed: row(vehicle.cruise_speed()),
            m: row(m),
            G: row(body.weight),
            B: row(body.buoyancy),
            xc: row(xc),
            yc: row(-body.zg),
            L: row(L),
            per_diameter: row(body.diameter.recip()),
            k: row(k),
            per_m11: row(m11.recip()),
            m22: row(m22),
            m26: row(m26),
            inverse_mass: inverse_mass.map(|entries| entries.map(row)),
            CxS: row(-d.Xuu / k),
            Cy: Cy.map(row),
            mz: mz.map(row),
            eta_cross: eta_cross.map(row),
            mu_cross: mu_cross.map(row),
            damping: [0, 1].map(|axis| Damping {
                quadratic: row(response(eta_cross[axis], mu_cross[axis])[axis]),
                linear: row([to_heave, to_pitch][axis][axis]),
                fin: row(to_fin[axis]),
            }),
            coupling: row((to_heave[1] * to_pitch[0]).sqrt() - 2.0 * d.Xuu / m11),
            base_rate: row(Servo::rate(actuators.fin_lag).max(bobbing).max(swinging)),
        }
    }

    fn usual_rate(&self, speed: f64, fin: f64) -> f64 {
        let [heave, pitch] = self.damping.map(|axis| axis.usual_rate(speed, fin));
        (heave.max(pitch) + speed * self.coupling.0[0]).max(self.base_rate.0[0])
    }
}

impl Dynamics<6, 1> for VerticalModel {
    #[inline(always)]
    fn derivative<S: Simd>(&self, &[_, y, theta, vx, vy, wz]: &Motion<S>, [de]: [Lanes<S>; 1]) -> Motion<S> {
        let Self { m, G, B, T, xc, yc, k, L, m22, m26, CxS, Cy, mz, .. } = self;
        let (sin, cos) = sin_cos(theta);
        let v_squared = vx * vx + vy * vy;
        // With the abs, alpha stays continuous when the hull slides back tail first.
        let alpha = -atan2(vy, vx.abs());
        let Q = v_squared * *k;
        // Q wbar, without dividing by a speed that can be zero.
        let Q_wbar = v_squared.sqrt() * (wz * *k * *L);
        let dG = G.load(y.simd) - (1.0 - y * self.per_diameter).max(0.0).min(1.0) * *B;
        let (vy_cross, wz_cross) = (vy * vy.abs(), wz * wz.abs());

        let lift = Q * (alpha * Cy[0] + de * Cy[1]) + Q_wbar * Cy[2];
        let moment = (Q * (alpha * mz[0] + de * mz[1]) + Q_wbar * mz[2]) * *L;
        let eta_cross = vy_cross * self.eta_cross[0] + wz_cross * self.eta_cross[1];
        let mu_cross = vy_cross * self.mu_cross[0] + wz_cross * self.mu_cross[1];
        let eta = eta_cross - vx * wz * *m - dG * cos + lift;
        let mu = mu_cross - vx * wz * *m * *xc + (sin * *yc - cos * *xc) * *G + moment;
        // Q CxS going forward. Tail first, Q CxS would push the hull ever faster backwards, so the drag turns round.
        let drag = (vx * vx.abs() + vy * vy) * *k * *CxS;
        let surge = T.load(y.simd) - drag - dG * sin + vy * wz * *m22 + wz * wz * *m26;

        let [heave, pitch] = &self.inverse_mass;
        [
            vx * cos - vy * sin,
            vx * sin + vy * cos,
            wz,
            surge * self.per_m11,
            eta * heave[0] + mu * heave[1],
            eta * pitch[0] + mu * pitch[1],
        ]
    }

    #[inline(always)]
    fn fastest_rate<S: Simd>(&self, motion: &Motion<S>, slope: &Motion<S>, [fin]: [Lanes<S>; 1]) -> Lanes<S> {
        let [.., vx, vy, wz] = *motion;
        let v = (vx * vx + vy * vy).sqrt();
        let fastest = self.damping[0].rate(vy, slope[4], v, fin).max(self.damping[1].rate(wz, slope[5], v, fin));
        (fastest + v * self.coupling + wz.abs()).max(self.base_rate.load(v.simd))
    }
}
